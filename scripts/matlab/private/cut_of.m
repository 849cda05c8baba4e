function [values, angles, label] = cut_of(data, best, pattern)
%CUT_OF Patterns along theta at the BESTth phi, and on through the half plane opposite; or along phi,
%   if there is one theta. PATTERN is (phi, theta, ...), and VALUES has a column for each.

along = @(phi) reshape(pattern(phi, :, :), numel(data.theta) * numel(phi), []);
if isscalar(data.theta)
    [values, angles, label] = deal(along(1:numel(data.phi)), data.phi, '\phi');
    return;
end
[values, angles] = deal(along(best), data.theta);
back = find(abs(exp(1i * data.phi) + exp(1i * data.phi(best))) < 1e-6, 1);
if ~isempty(back)
    [values, angles] = deal([flipud(along(back)); values], [-flipud(angles); angles]);
end
label = ['\theta, at \phi = ' num2str(data.phi(best) * 180 / pi) ' degrees'];
end
