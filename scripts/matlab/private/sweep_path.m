function path = sweep_path(results)
%SWEEP_PATH Where a sweep's points lie, as `path`, with its `label`.
%   That is the one param that varies or, for a table, the distance along its rows. `corners` and
%   `corner_names` then tell where the path turns or ends.

if ~isfield(results, 'sweep') || nnz(size(results.sweep.complete) > 1) > 1
    error('fdtd:input', 'this is made from a sweep along one param, or along a table');
end
sweep = results.sweep;
names = setdiff(fieldnames(sweep), {'complete', 'axes', 'point'}).';
varying = cellfun(@(name) any(sweep.(name) ~= sweep.(name)(1)), names);
names = names(varying | (~any(varying) & (1:numel(names)) == 1));
rows = cell2mat(cellfun(@(name) sweep.(name), names, 'UniformOutput', false));
path = struct('path', rows, 'label', names{1});
if ~isscalar(names) || numel(unique(rows)) < numel(rows)
    steps = diff(rows, 1, 1);
    lengths = sqrt(sum(steps .^ 2, 2));
    straight = sum(steps(2:end, :) .* steps(1:end - 1, :), 2) > 0.999 * lengths(2:end) .* lengths(1:end - 1);
    path = struct('path', [0; cumsum(lengths)], 'label', ['(' strjoin(names, ', ') ')']);
    turns = find([true; ~straight; true]);
    [path.corners, kept] = unique(path.path(turns));
    path.corner_names = arrayfun(@(n) ['(' regexprep(sprintf('%.3g, ', rows(n, :)), ', $', ')')], ...
                                 turns(kept), 'UniformOutput', false);
end
end
