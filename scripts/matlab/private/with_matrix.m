function sparams = with_matrix(model, S, impedance)
%WITH_MATRIX S-parameters with the model's frequencies and ports.

sparams = struct('f', model.f, 'wavelength', model.wavelength, 'converged', model.converged, ...
                 'S', S, 'impedance', impedance);
[sparams.out, sparams.in] = deal(model.out, model.in);
sparams.input_impedance = zeros(numel(model.in), numel(model.f));
[~, rows] = ismember(model.in, model.out);
for n = 1:numel(rows)
    own = reshape(S(rows(n), n, :), 1, []);
    sparams.input_impedance(n, :) = impedance(rows(n), :) .* (1 + own) ./ (1 - own);
end
if isfield(model, 'n_eff')
    sparams.n_eff = model.n_eff;
end
end
