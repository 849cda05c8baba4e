function far = fdtd_polarization(far, co, boresight)
%FDTD_POLARIZATION Add a far field's axial ratio, and its circular, co- and cross-polar parts.
%   P = FDTD_POLARIZATION(R.far) adds axial_ratio, the fields Eright, Eleft, Eco and Ecross, and
%   each pattern split likewise, as gain_right. Hands are IEEE's, and co-polar is Ludwig's third.
%   P = FDTD_POLARIZATION(R.far, CO, BORESIGHT) states the direction of the co-polar field on the
%   boresight. Each is an axis such as 'x' or '-z', a vector, or []. By default the boresight is the
%   axis nearest to the beam, and CO the axis along which its field lies; P.co and P.boresight tell.
%
%   See also FDTD_OPEN, FDTD_PLOT, FDTD_STEER.

if ~isfield(far, 'Etheta') || isfield(far, 'theta_index') || isfield(far, 'phi_index')
    error('fdtd:input', 'give the result of a far_field monitor whose angles are not swept');
end
[out, down, around] = direction_frame(far.theta, far.phi);
power = abs(far.Etheta) .^ 2 + abs(far.Ephi) .^ 2;
aims = [0 0 1; 1 0 0; 0 1 0; 0 0 -1; -1 0 0; 0 -1 0];
ways = eye(3);
if nargin > 2 && ~isempty(boresight)
    aims = unit_vector(boresight);
end
if nargin > 1 && ~isempty(co)
    ways = unit_vector(co);
    skews = abs(aims * ways.');
    if min(skews) > 0.99
        error('fdtd:input', 'co lies along the boresight; give a direction across it');
    end
    aims = aims(skews < min(skews) + 0.1, :);
end
nearness = out * aims.';
sectors = nearness > max(nearness, [], 2) - 1e-9;
chosen = first_of_the_best(max(sectors .* max(reshape(power, size(out, 1), []), [], 2), [], 1));
far.boresight = aims(chosen, :);
ways = ways - ways * far.boresight.' * far.boresight;
lengths = sqrt(sum(ways .^ 2, 2));
ways = ways(lengths > 0.1, :) ./ lengths(lengths > 0.1);

% The reference is carried from the boresight along a great circle, which mirrors it in the plane
% normal to the halfway direction. Straight behind, that has its limit in theta.
halfway = out + far.boresight;
lengths = sqrt(sum(halfway .^ 2, 2));
halfway = halfway ./ lengths;
halfway(lengths < 1e-6, :) = down(lengths < 1e-6, :);
[parts, powers] = deal(cell(size(ways, 1), 2), zeros(1, size(ways, 1)));
for n = 1:size(ways, 1)
    carried = ways(n, :) - 2 * (halfway * ways(n, :).') .* halfway;
    c = reshape(sum(carried .* down, 2), numel(far.phi), []);
    s = reshape(sum(carried .* around, 2), numel(far.phi), []);
    parts(n, :) = {c .* far.Etheta + s .* far.Ephi, c .* far.Ephi - s .* far.Etheta};
    own = abs(parts{n, 1}) .^ 2 .* reshape(sectors(:, chosen), size(c));
    powers(n) = sum(own(isfinite(own)));
end
chosen = first_of_the_best(powers);
far.co = ways(chosen, :);
[far.Eco, far.Ecross] = parts{chosen, :};
far.Eright = (far.Etheta - 1i * far.Ephi) / sqrt(2);
far.Eleft = (far.Etheta + 1i * far.Ephi) / sqrt(2);
far.axial_ratio = (abs(far.Eright) + abs(far.Eleft)) ./ abs(abs(far.Eright) - abs(far.Eleft));
for part = {'right', 'left', 'co', 'cross'}
    share = abs(far.(['E' part{1}])) .^ 2 ./ power;
    share(power == 0) = 0;
    for name = reshape(intersect({'directivity', 'gain', 'realized_gain', 'rcs'}, fieldnames(far)), 1, [])
        far.([name{1} '_' part{1}]) = far.(name{1}) .* share;
    end
end
end

function n = first_of_the_best(powers)
n = find(1.1 * powers >= max(powers), 1);
end

function vector = unit_vector(direction)
if isnumeric(direction)
    vector = direction(:).';
else
    name = regexprep(char(direction), '^\+', '');
    vector = strcmp(name, {'x', 'y', 'z'}) - strcmp(name, {'-x', '-y', '-z'});
end
if numel(vector) ~= 3 || ~(norm(vector) > 0)
    error('fdtd:input', 'a direction is an axis such as ''x'' or ''-z'', or a vector');
end
vector = vector / norm(vector);
end
