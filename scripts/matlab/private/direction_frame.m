function [out, down, around] = direction_frame(theta, phi)
%DIRECTION_FRAME The unit vectors along r, theta and phi, with a row for each of (phi, theta).

[phi, theta] = ndgrid(phi, theta);
[phi, theta] = deal(phi(:), theta(:));
out = [sin(theta) .* cos(phi), sin(theta) .* sin(phi), cos(theta)];
down = [cos(theta) .* cos(phi), cos(theta) .* sin(phi), -sin(theta)];
around = [-sin(phi), cos(phi), 0 * phi];
end
