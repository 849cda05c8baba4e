function sparams = fdtd_deembed(sparams, port, kind, value)
%FDTD_DEEMBED Take something off one port of some S-parameters.
%   S = FDTD_DEEMBED(R.sparams, PORT, 'delay', T) takes off a matched line of T seconds.
%   S = FDTD_DEEMBED(R.sparams, PORT, 'length', L) takes off L metres of a mode port's own guide.
%   S = FDTD_DEEMBED(R.sparams, PORT, 'fixture', F.sparams) takes off a two-port whose port 2 faces
%   the device. Its port 1 has the impedance of PORT.
%
%   See also FDTD_MIXED_MODE, FDTD_TDR, FDTD_PLOT.

kind = validatestring(kind, {'delay', 'length', 'fixture'});
check_matrix(sparams, strcmp(kind, 'fixture'));
[S, impedance, n] = deal(sparams.S, sparams.impedance, port_place(port, sparams.out));
if strcmp(kind, 'fixture')
    [F, own] = fixture_at(value, sparams.f);
    if max(abs(own(1, :) ./ impedance(n, :) - 1)) > 1e-3
        error('fdtd:input', 'port 1 of the fixture differs in impedance from port %d; make them alike', port);
    end
    impedance(n, :) = own(2, :);
    % The two-port that undoes it, with its port 2 towards the network, is joined on.
    undo = [F(1, 1, :), -F(2, 1, :); -F(1, 2, :), F(2, 2, :)] ./ ...
           (F(1, 1, :) .* F(2, 2, :) - F(1, 2, :) .* F(2, 1, :));
    [row, column, back] = deal(S(n, :, :), S(:, n, :), S(n, n, :));
    loop = 1 - back .* undo(2, 2, :);
    S = S + column .* undo(2, 2, :) .* row ./ loop;
    S(n, :, :) = undo(2, 1, :) .* row ./ loop;
    S(:, n, :) = column .* undo(1, 2, :) ./ loop;
    S(n, n, :) = undo(1, 1, :) + undo(2, 1, :) .* back .* undo(1, 2, :) ./ loop;
else
    if strcmp(kind, 'length')
        if ~isfield(sparams, 'n_eff') || ~all(abs(sparams.n_eff(n, :)) > 0)
            error('fdtd:input', 'port %d has no mode to give a length its phase; use a delay', port);
        end
        value = value * sparams.n_eff(n, :).' / 299792458;
    end
    back = reshape(exp(-2i * pi * sparams.f .* value), 1, 1, []);
    driven = ismember(sparams.in, sparams.out(n));
    S(n, :, :) = S(n, :, :) .* back;
    S(:, driven, :) = S(:, driven, :) .* back;
end
sparams = with_matrix(sparams, S, impedance);
end

function [F, impedance] = fixture_at(fixture, f)
check_matrix(fixture, true);
if numel(fixture.out) ~= 2 || fixture.f(1) > f(1) * (1 + 1e-9) || fixture.f(end) < f(end) * (1 - 1e-9)
    error('fdtd:input', 'a fixture must have 2 ports, and run from %.6g to %.6g Hz', f(1), f(end));
end
[F, impedance] = deal(fixture.S, fixture.impedance);
if ~isequal(fixture.f, f)
    F = reshape(spline(fixture.f, reshape(F, 4, []), f), 2, 2, []);
    impedance = reshape(spline(fixture.f, impedance, f), 2, []);
end
end
