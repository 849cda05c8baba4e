function check_names(names, known)
%CHECK_NAMES Fails unless every name is known.

unknown = setdiff(names, known);
if ~isempty(unknown)
    error('fdtd:input', 'there is no result "%s"; the choices are: %s', unknown{1}, ...
          strjoin(known(:).', ' '));
end
end
