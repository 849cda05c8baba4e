function draw_cuts(data, n)
%DRAW_CUTS A far field's polarization, or an array's scan, at the Nth frequency.
%   The cut is through the peak: against theta, or against phi if there is one theta.

kinds = {'rcs', 'RCS (dBsm, or in 2D dB m)'; 'gain', 'Gain (dBi)'
         'realized_gain', 'Realized gain (dBi)'; 'directivity', 'Directivity (dBi)'};
[name, label] = kinds{find(isfield(data, kinds(:, 1)), 1), :};
[~, best] = max(max(data.(name)(:, :, n), [], 2));
cut = @(field) cut_of(data, best, data.(field)(:, :, n, :));
level = @(field) 10 * log10(max(cut(field), 1e-6 * max(cut(name))));
if isfield(data, 'scan_loss')
    ports = cellstr(num2str(data.in(:), 'port %d'));
    panels = {level(name), label, {}
              min(10 * log10(cut('scan_loss')), 20), 'Scan loss (dB)', {}
              20 * log10(abs(cut('active_S'))), '|Active S| (dB)', ports};
else
    panels = {[level([name '_right']), level([name '_left'])], label, {'right-handed', 'left-handed'}
              [level([name '_co']), level([name '_cross'])], label, {'co-polar', 'cross-polar'}
              min(20 * log10(cut('axial_ratio')), 40), 'Axial ratio (dB)', {}};
end
[~, angles, across] = cut_of(data, best, data.(name)(:, :, n));
for k = 1:3
    subplot(3, 1, k);
    plot(angles * 180 / pi, panels{k, 1});
    ylabel(panels{k, 2});
    grid on;
    if any(numel(panels{k, 3}) == 1:12)
        legend(panels{k, 3});
    end
end
[f, ~, unit] = scaled(data.f(n), 'f', 'Hz');
xlabel(sprintf('%s, f = %.4g %s', across, f, unit));
end
