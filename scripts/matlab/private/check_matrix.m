function check_matrix(sparams, whole)
%CHECK_MATRIX Fails unless these are one run's S-parameters and, if WHOLE, every port is driven.

if ~isfield(sparams, 'S') || ndims(sparams.S) > 3 || size(sparams.S, 3) ~= numel(sparams.f)
    error('fdtd:input', 'give R.sparams, of one run in which ports are driven');
elseif whole && numel(sparams.in) < numel(sparams.out)
    error('fdtd:input', 'this needs the whole S matrix; remove drive = false from the ports');
end
end
