function far = fdtd_steer(array, theta, phi)
%FDTD_STEER The far field of an array whose ports are driven together, with 1 W in all.
%   F = FDTD_STEER(A, THETA, PHI) aims A = FDTD_ARRAY(...) in that direction, in radians.
%   F = FDTD_STEER(A, WEIGHTS) sends in these waves, for exp(-i w t): one for each port, or (port, f).
%
%   F has a far field's arrays, and weights, active_S and active_impedance as (port, f). Directivity
%   and the efficiencies are NaN if the monitor's directions are too few to sum the power.
%
%   See also FDTD_ARRAY, FDTD_SCAN, FDTD_POLARIZATION, FDTD_PLOT.

[ports, count] = deal(numel(array.in), numel(array.f));
if nargin < 3
    weights = theta;
    if numel(weights) == ports
        weights = repmat(weights(:), 1, count);
    end
    if ~isequal(size(weights), [ports, count]) || ~any(weights(:))
        error('fdtd:input', 'weights need a number, or a row over f, for each of %d ports', ports);
    end
    weights = permute(weights, [3, 4, 2, 1]);
else
    if max(abs([theta, phi])) > 2 * pi + 0.01
        error('fdtd:input', 'angles are in radians, up to 2 pi; multiply degrees by pi / 180');
    end
    [nearness, n] = max(direction_frame(array.theta, array.phi) * direction_frame(theta, phi).');
    [p, t] = ind2sub([numel(array.phi), numel(array.theta)], n);
    if isempty(array.positions) && nearness < cos(1e-3)
        error('fdtd:input', ['the monitor lacks that direction; use its nearest, theta = %.5g and ' ...
                             'phi = %.5g, or give the array its positions'], array.theta(t), array.phi(p));
    end
    weights = aim_array(array, theta, phi, array.Etheta(p, t, :, :), array.Ephi(p, t, :, :));
end
far = drive_array(array, weights);
for name = {'weights', 'active_S', 'active_impedance'}
    far.(name{1}) = permute(far.(name{1}), [4, 3, 1, 2]);
end
% A port that is offered nothing is a load, and what it takes is lost.
back = abs(far.active_S .* far.weights) .^ 2;
back(far.weights == 0) = 0;
accepted = reshape(1 - sum(back, 1), 1, 1, []);
radiated = radiated_share(array, far.realized_gain);
far.gain = far.realized_gain ./ accepted;
far.directivity = far.realized_gain ./ radiated;
far.total_efficiency = radiated(:);
far.efficiency = radiated(:) ./ accepted(:);
end

% The directions must give each element's own power, and every second one must give the array's. A
% ground plane ends the pattern with a jump, so the sum ends there too.
function share = radiated_share(array, realized)
seen = any(any(any(array.directivity > 0, 1), 3), 4);
mean_of = @(pattern, stride) sphere_mean(pattern(:, seen, :, :), array.theta(seen), array.phi, stride);
share = mean_of(realized, 1);
doubt = max(max(abs(mean_of(array.directivity, 1) - 1), [], 4), abs(mean_of(realized, 2) ./ share - 1));
share(~(doubt < 0.02)) = NaN;
end

% The trapezoidal rule, with the Euler-Maclaurin term at the poles. Directions that lie in one plane
% are taken as those of a 2D run.
function total = sphere_mean(pattern, theta, phi, stride)
flat = min(numel(theta), numel(phi)) <= 2;
[t, along_theta] = trapezoids(theta, stride);
[p, along_phi] = trapezoids(phi, stride);
if ~flat
    pole = abs(sin(theta(t))) < 1e-6;
    along_theta = along_theta .* (abs(sin(theta(t))) + pole .* along_theta / 3);
end
total = sum(sum(pattern(p, t, :, :) .* along_phi .* along_theta.', 1), 2) / ((4 - 2 * flat) * pi);
end

function [kept, weights] = trapezoids(angles, stride)
kept = unique([1:stride:numel(angles), numel(angles)]);
steps = abs(diff(angles(kept)));
weights = ([steps(:); 0] + [0; steps(:)]) / 2;
if numel(angles) <= 2
    weights(:) = 1;
end
end
