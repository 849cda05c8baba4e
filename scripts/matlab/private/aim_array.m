function weights = aim_array(array, theta, phi, Etheta, Ephi)
%AIM_ARRAY Weights as (phi, theta, f, port) that aim the beam in each direction.
%   Without positions they bring into step the polarization that most of these fields' power has.

if isempty(array.positions)
    sizes = reshape(abs(array.taper), 1, 1, 1, []);
    [Etheta, Ephi] = deal(sizes .* Etheta, sizes .* Ephi);
    shared = sum(Etheta .* conj(Ephi), 4);
    tilt = atan2(2 * abs(shared), sum(abs(Etheta) .^ 2 - abs(Ephi) .^ 2, 4)) / 2;
    phase = angle(cos(tilt) .* Etheta + sin(tilt) .* exp(1i * angle(shared)) .* Ephi);
    phase = phase - phase(:, :, :, find(array.taper, 1));
else
    ahead = reshape(direction_frame(theta, phi) * array.positions.', numel(phi), numel(theta), 1, []);
    phase = -2 * pi * reshape(array.f, 1, 1, []) / 299792458 .* ahead;
end
weights = reshape(array.taper, 1, 1, 1, []) .* exp(-1i * phase);
end
