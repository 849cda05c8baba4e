function n = port_place(port, ports)
%PORT_PLACE Where a port is among some, which are numbers or, for mixed modes, names.

if isnumeric(ports)
    ports = arrayfun(@num2str, ports, 'UniformOutput', false);
end
n = find(strcmp(num2str(port), ports), 1);
if isempty(n)
    error('fdtd:input', 'there is no port %s that suits; the choices are: %s', num2str(port), ...
          strjoin(ports(:).', ' '));
end
end
