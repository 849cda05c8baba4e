function results = read_sweep(folder, names)
%READ_SWEEP Splits sweep.h5, whose datasets are MONITOR_DATASET, by monitor.

data = read_datasets(fullfile(folder, 'sweep.h5'));
check_version(data, folder);
data = rmfield(data, 'format_version');
sweep = struct('complete', data.complete == 1);
if ~all(sweep.complete(:))
    warning('fdtd:unfinished', '%s: some points have not finished, and are NaN', folder);
end

% Octave cannot read which axes a dataset has, so a finished point tells the monitors.
points = list_folder(folder, '^(point_\d+)$');
finished = arrayfun(@(n) sprintf('point_%04d', n - 1), find(sweep.complete), 'UniformOutput', false);
points = intersect(points, finished);
if isempty(points)
    error('fdtd:input', '%s needs the folder of a finished point beside sweep.h5', folder);
end
point = fullfile(folder, points{1});
if isfield(data, 'swept_params')
    swept = fliplr(strsplit(data.swept_params, ' '));
    data = rmfield(data, 'swept_params');
else  % as 0.1.0 wrote it
    record = read_datasets(fullfile(point, 'run.h5'));
    overrides = regexp(record.overrides, '^\w+(?==)', 'match', 'lineanchors');
    swept = unique(fliplr(overrides(isfield(data, overrides))), 'stable');
end
sweep.axes = swept;
if isfield(data, 'point')
    sweep.axes = {'point'};
end
if isscalar(sweep.axes)
    sweep.complete = sweep.complete(:);
end
for name = union(swept, sweep.axes)
    sweep.(name{1}) = data.(name{1})(:);
    data = rmfield(data, name{1});
end
results = struct('sweep', sweep);

known = setdiff(list_folder(point, '^([\w-]+)\.h5$'), {'run', 'checkpoint'});
check_names(names, known);
% The longest first, since one name may start another.
[~, order] = sort(-cellfun(@numel, known));
for name = known(order)
    prefix = [strrep(name{1}, '-', '_') '_'];
    own = fieldnames(data).';
    own = own(strncmp(own, prefix, numel(prefix)));
    result = struct();
    for dataset = own
        result.(dataset{1}(numel(prefix) + 1:end)) = data.(dataset{1});
    end
    data = rmfield(data, own);
    if isempty(names) || any(strcmp(name{1}, names))
        results.(prefix(1:end - 1)) = tidy_result(result);
    end
end
end
