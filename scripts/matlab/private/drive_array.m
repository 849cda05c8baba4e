function far = drive_array(array, weights)
%DRIVE_ARRAY The fields, and what each port sees, for weights as (phi, theta, f, port).

far = struct('f', array.f, 'wavelength', array.wavelength, 'theta', array.theta, 'phi', array.phi, ...
             'in', array.in);
far.weights = weights ./ sqrt(sum(abs(weights) .^ 2, 4));
back = 0;
for n = 1:numel(array.in)
    back = back + permute(array.S(:, n, :), [2, 4, 3, 1]) .* far.weights(:, :, :, n);
end
far.active_S = back ./ far.weights;
far.active_S(far.weights == 0) = NaN;
far.active_impedance = permute(array.impedance, [3, 4, 2, 1]) .* (1 + far.active_S) ./ (1 - far.active_S);
far.Etheta = sum(array.Etheta .* far.weights, 4);
far.Ephi = sum(array.Ephi .* far.weights, 4);
far.realized_gain = array.scale .* (abs(far.Etheta) .^ 2 + abs(far.Ephi) .^ 2);
end
