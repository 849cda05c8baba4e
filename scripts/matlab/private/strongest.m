function part = strongest(data, parts)
%STRONGEST The largest of these components, among those of the first one's field.

parts = parts(strncmp(parts, parts{1}, 1));
[~, n] = max(cellfun(@(name) max(abs(data.(name)(:))), parts));
part = parts{n};
end
