function scan = fdtd_b_scan(results, name, varargin)
%FDTD_B_SCAN A probe's signals from every point of a sweep, side by side.
%   B = FDTD_B_SCAN(R, 'rx') has traces, as (t, path), on one axis of time. Names and values may follow:
%
%   'field'              a component such as 'Ey'; by default the strongest
%   'remove_background'  true takes off the median trace: the direct wave, and flat layers
%   'gain'               multiplies the traces by (t / the last t) to this power
%   'eps'                the ground's, which adds depth
%   'time_zero'          where t starts, in seconds
%
%   See also FDTD_OPEN, FDTD_PLOT.

options = named_options(struct('field', '', 'remove_background', false, 'gain', 0, 'eps', [], ...
                               'time_zero', 0), varargin);
scan = sweep_path(results);
name = strrep(char(name), '-', '_');
check_names({name}, setdiff(fieldnames(results), {'sweep'}));
data = results.(name);
known = intersect({'Ex', 'Ey', 'Ez', 'Hx', 'Hy', 'Hz'}, fieldnames(data));
if isempty(known) || ~isfield(data, 't')
    error('fdtd:input', '%s has no signals in time; name a probe', name);
end
scan.field = char(options.field);
if isempty(scan.field)
    scan.field = strongest(data, known);
end
check_names({scan.field}, known);
% Points differ in their steps and their lengths if their grids do, or if they stop by themselves.
signals = reshape(data.(scan.field), [], numel(scan.path));
times = reshape(data.t, size(signals, 1), []) + 0 * signals;
[~, longest] = max(max(times, [], 1));
t = times(times(:, longest) >= options.time_zero, longest);
if numel(t) < 2
    error('fdtd:input', 'no trace goes on past time_zero; lower it');
end
scan.traces = NaN(numel(t), numel(scan.path));
for n = find(any(isfinite(times), 1))
    own = isfinite(times(:, n));
    scan.traces(:, n) = interp1(times(own, n), signals(own, n), max(t, times(1, n)), 'linear', NaN);
end
scan.t = t - options.time_zero;
for n = 1:numel(t) * options.remove_background
    row = scan.traces(n, :);
    scan.traces(n, :) = row - median(row(isfinite(row)));
end
scan.traces = scan.traces .* (scan.t / scan.t(end)) .^ options.gain;
if ~isempty(options.eps)
    scan.depth = 299792458 / sqrt(options.eps) * scan.t / 2;
end
end
