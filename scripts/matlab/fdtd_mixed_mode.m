function sparams = fdtd_mixed_mode(sparams, pairs)
%FDTD_MIXED_MODE S between differential and common modes.
%   M = FDTD_MIXED_MODE(R.sparams, PAIRS) has a positive port and a negative one in each row of PAIRS;
%   by default [1 2; 3 4] and so on. The two have one impedance. M.out and M.in name the new ports:
%   'd1', 'd2', 'c1', 'c2' and then, for port 5 if it is in no pair, 's5'.
%
%   See also FDTD_DEEMBED, FDTD_TDR, FDTD_PLOT.

check_matrix(sparams, true);
count = numel(sparams.out);
if nargin < 2
    pairs = reshape(1:2 * floor(count / 2), 2, []).';
end
if isempty(pairs) || size(pairs, 2) ~= 2 || numel(intersect(pairs, 1:count)) < numel(pairs)
    error('fdtd:input', 'pairs must be of different ports from 1 to %d, as in [1 2; 3 4]', count);
end
own = sparams.impedance(pairs(:, 1), :);
if max(max(abs(sparams.impedance(pairs(:, 2), :) ./ own - 1))) > 1e-3
    error('fdtd:input', 'the ports of a pair differ in impedance; make them alike');
end
alone = setdiff(1:count, pairs);
each = eye(count);
[positive, negative] = deal(each(pairs(:, 1), :), each(pairs(:, 2), :));
modes = [(positive - negative) / sqrt(2); (positive + negative) / sqrt(2); each(alone, :)];
S = sparams.S;
for n = 1:numel(sparams.f)
    S(:, :, n) = modes * S(:, :, n) * modes.';
end
named = @(mode, numbers) arrayfun(@(n) sprintf('%s%d', mode, n), numbers(:), 'UniformOutput', false);
[sparams.out, sparams.in] = deal([named('d', 1:size(pairs, 1)); named('c', 1:size(pairs, 1)); named('s', alone)]);
sparams = with_matrix(sparams, S, [2 * own; own / 2; sparams.impedance(alone, :)]);
sparams = rmfield(sparams, intersect({'n_eff'}, fieldnames(sparams)));
end
