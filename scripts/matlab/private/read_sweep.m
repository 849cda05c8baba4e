function results = read_sweep(folder, names)
%READ_SWEEP Splits sweep.h5, whose datasets are MONITOR_DATASET, by monitor.

data = read_datasets(fullfile(folder, 'sweep.h5'));
check_version(data, folder);
data = rmfield(data, 'format_version');
sweep = struct('complete', data.complete == 1);
if ~all(sweep.complete(:))
    warning('fdtd:unfinished', '%s: some points have not finished, and are NaN', folder);
end

% Octave cannot read which axes a dataset has, so a finished point tells the params and monitors.
point = fullfile(folder, sprintf('point_%04d', find(sweep.complete, 1) - 1));
if ~any(sweep.complete(:)) || ~isfolder(point)
    error('fdtd:input', '%s needs the folder of its first finished point beside sweep.h5', folder);
end
record = read_datasets(fullfile(point, 'run.h5'));
overrides = regexp(record.overrides, '^\w+(?==)', 'match', 'lineanchors');
swept = unique(fliplr(overrides(isfield(data, overrides))), 'stable');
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
