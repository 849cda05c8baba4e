function draw_survey(data)
%DRAW_SURVEY A B-scan, or a band diagram.

if isfield(data, 'traces')
    [t, label] = scaled(data.t, 'Time', 's');
    [x, order] = sort(data.path);
    % Each trace fills the space halfway to its neighbours.
    edges = @(at) [at(1); (at(1:end - 1) + at(2:end)) / 2; at(end)];
    pcolor(edges(x), edges(t), data.traces([1:end, end], order([1:end, end])));
    shading flat;
    colormap(gray());
    sizes = sort(abs(data.traces(isfinite(data.traces))));
    caxis([-1, 1] * max(sizes(ceil(0.995 * end)), realmin('single')));
    set(gca(), 'YDir', 'reverse');
    units = {' (V/m)', ' (A/m)'};
    ylabel(colorbar(), [data.field units{1 + (data.field(1) == 'H')}]);
else
    [frequency, label] = scaled(data.frequency, 'Frequency', 'Hz');
    x = data.path.' + 0 * frequency;
    plot(x(:), frequency(:), 'o');
    grid on;
end
xlabel(data.label, 'Interpreter', 'none');
ylabel(label);
if isfield(data, 'corners')
    set(gca(), 'XTick', data.corners, 'XTickLabel', data.corner_names);
end
end
