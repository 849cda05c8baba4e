function bands = fdtd_band_diagram(results, varargin)
%FDTD_BAND_DIAGRAM The modes at each point of a sweep of the Bloch vector.
%   B = FDTD_BAND_DIAGRAM(R) has frequency, Q and error, as (mode, path), rising and padded with NaN.
%   They come from all resonances monitors, since one alone misses the modes that have a node on it.
%   B = FDTD_BAND_DIAGRAM(R, 'a', 'b') uses only those.
%
%   See also FDTD_OPEN, FDTD_PLOT.

bands = sweep_path(results);
names = fieldnames(results);
names = names(cellfun(@(name) isfield(results.(name), 'Q') && ~strcmp(name, 'sweep'), names));
if nargin > 1
    asked = strrep(cellfun(@char, varargin, 'UniformOutput', false), '-', '_');
    check_names(asked, names);
    names = asked;
elseif isempty(names)
    error('fdtd:input', 'a band diagram is made from resonances monitors; add one');
end
count = numel(bands.path);
table = NaN(0, 3, count);
for point = 1:count
    found = zeros(0, 4);
    for n = 1:numel(names)
        data = results.(names{n});
        own = reshape([data.error(:), data.frequency(:), data.Q(:), data.amplitude(:)], [], count, 4);
        own = reshape(own(:, point, :), [], 4);
        % One that is faint beside the strongest, or uncertain, may be the fit's noise.
        own = own(own(:, 4) >= 1e-3 * max([0; own(:, 4)]) & own(:, 1) < 1e-2, :);
        own(:, 4) = n;
        found = [found; own]; %#ok<AGROW>
    end
    modes = distinct_modes(found, numel(names));
    table(end + 1:size(modes, 1), :, :) = NaN;
    table(1:size(modes, 1), :, point) = modes;
end
columns = {'error', 'frequency', 'Q'};
for n = 1:3
    bands.(columns{n}) = reshape(table(:, n, :), [], count);
end
end

% Each from the monitor that is surest of it. FOUND has rows of error, frequency, Q and monitor.
function modes = distinct_modes(found, monitors)
[modes, seen] = deal(zeros(0, 3), false(0, monitors));
for row = sortrows(found).'
    if isempty(row)
        break;
    end
    same = find(~seen(:, row(4)) & abs(row(2) ./ modes(:, 2) - 1) < 1e-4 + 2 * row(1), 1);
    if isempty(same)
        same = size(modes, 1) + 1;
        modes(same, :) = row(1:3);
    end
    seen(same, row(4)) = true;
end
modes = sortrows(modes, 2);
end
