function options = named_options(options, words)
%NAMED_OPTIONS The defaults, changed by a list of names and values.

for n = 1:2:numel(words)
    if n == numel(words) || ~(ischar(words{n}) || isstring(words{n})) || ~isfield(options, char(words{n}))
        error('fdtd:input', 'options are a name and then a value; the names are: %s', ...
              strjoin(fieldnames(options).', ' '));
    end
    options.(char(words{n})) = words{n + 1};
end
end
