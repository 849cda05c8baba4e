function scan = fdtd_scan(array)
%FDTD_SCAN Aim an array's beam in each of its monitor's directions in turn.
%   S = FDTD_SCAN(FDTD_ARRAY(R, 'far')) has the realized_gain that way, and its scan_loss from the
%   best direction's as a ratio, as (phi, theta, f). The weights, active_S and active_impedance are
%   (phi, theta, f, port).
%
%   See also FDTD_ARRAY, FDTD_STEER, FDTD_PLOT.

scan = drive_array(array, aim_array(array, array.theta, array.phi, array.Etheta, array.Ephi));
scan = rmfield(scan, {'Etheta', 'Ephi'});
scan.scan_loss = max(max(scan.realized_gain, [], 1), [], 2) ./ scan.realized_gain;
end
