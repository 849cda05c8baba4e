function trace = fdtd_tdr(sparams, port, rise_time)
%FDTD_TDR What a step sees at a port, against the time there and back.
%   T = FDTD_TDR(R.sparams, PORT, RISE_TIME) has t; reflection and impedance, as an instrument shows
%   them; and profile, the impedance without the multiple echoes. PORT is by default the first that
%   is driven. The rise time, from 10% to 90%, is at least 0.98 over the top frequency.
%
%   See also FDTD_MIXED_MODE, FDTD_DEEMBED, FDTD_PLOT.

check_matrix(sparams, false);
column = 1;
if nargin > 1 && ~isempty(port)
    column = port_place(port, sparams.in);
end
row = find(ismember(sparams.out, sparams.in(column)));
[f, s, own] = deal(sparams.f, reshape(sparams.S(row, column, :), [], 1), sparams.impedance(row, :).');
if numel(f) < 10 || f(1) > 0.1001 * f(end) || ~all(isfinite(s))
    error('fdtd:input', ['a step needs a finished band from near DC; set band.min = %.3g and ' ...
                         'band.points = 100, or lower and more for a long line'], f(end) / 100);
end
reference = median(real(own));
s = (own .* (1 + s) - reference * (1 - s)) ./ (own .* (1 + s) + reference * (1 - s));
steps = round(f(end) / max(diff(f)));
even = (0:steps).' * f(end) / steps;
fastest = 0.98 / f(end);
rise = fastest;
if nargin > 2
    rise = max(rise_time, fastest);
end
% A real signal's spectrum goes on through DC as its own conjugate.
% Kaiser's window shapes the step, and a Gaussian slows it.
spectrum = spline([-flipud(f); f], [flipud(s); conj(s)], even) .* ...
           besseli(0, 6 * sqrt(1 - ((0:steps).' / (steps + 1)) .^ 2)) / besseli(0, 6) .* ...
           exp(-2 * (pi * even / 2.563) .^ 2 * (rise ^ 2 - fastest ^ 2));
count = 16 * steps;
rate = count * even(2);
early = round(2 * rise * rate);
echoes = circshift(real(ifft([spectrum(1); 2 * spectrum(2:end)], count)), early);
[echoes, doubt] = with_low_frequencies(echoes, max(1, ceil(f(1) / even(2) - 0.1)));
if doubt > 0.005 || early > count / 4
    error('fdtd:input', ['the response outlasts what these frequencies can show; run again with ' ...
                         'band.min = %.3g and band.points = %d'], even(2) / 2, 2 * steps);
end
echoes = echoes(1:3 * count / 4);
trace = struct('t', ((0:numel(echoes) - 1).' - early) / rate, 'reflection', cumsum(echoes) - echoes / 2, ...
               'rise_time', rise, 'reference', reference);
trace.impedance = reference * (1 + trace.reflection) ./ max(1 - trace.reflection, 0);
trace.profile = reference * peeled(echoes);
end

% Gives one period of an impulse response the lowest harmonics that make it zero after some time, by
% least squares. An earlier time fixes them better, so long as the echoes have ended by then. The
% doubt is the step that is left there, over the square of the least singular value: a slow tail can
% both hide among those harmonics and be magnified by them. The time is that which makes it least.
function [best, least] = with_low_frequencies(echoes, missing)
turns = 2 * pi * (0:numel(echoes) - 1).' / numel(echoes) * (0:missing - 1);
waves = [cos(turns), sin(turns(:, 2:end))];
waves = waves ./ sqrt(sum(waves .^ 2, 1));
[best, least] = deal(echoes, Inf);
for quiet = 1 + ceil(numel(echoes) * 0.75 .^ (1:15))
    mended = echoes - waves * (pinv(waves(quiet:4:end, :)) * echoes(quiet:4:end));
    doubt = max(abs(cumsum(mended(quiet:end)))) / (2 * min(svd(waves(quiet:4:end, :)))) ^ 2;
    if doubt < least
        [best, least] = deal(mended, doubt);
    end
end
end

% Layer peeling (Bruckstein and Kailath, SIAM Rev. 29, 359, 1987). Behind a mismatch that lets under
% a tenth of the power through, the impedance is not known.
function ratios = peeled(up)
[ratios, down, ratio] = deal(NaN(size(up)), eye(numel(up), 1), 1);
for n = 1:numel(up)
    step = up(1) / down(1);
    after = ratio * (1 + step) / (1 - step);
    if ~(4 * after / (1 + after) ^ 2 > 0.1)
        break;
    end
    [ratios(n), ratio] = deal(sqrt(ratio * after), after);
    [down, up] = deal(down(1:end - 1) - step * up(1:end - 1), up(2:end) - step * down(2:end));
end
end
