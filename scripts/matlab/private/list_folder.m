function names = list_folder(folder, pattern)
%LIST_FOLDER What the pattern's token takes from each name in a folder that fits it.

if exist('OCTAVE_VERSION', 'builtin')
    names = readdir(folder).';  % Its dir takes brackets in the path for a pattern.
else
    entries = dir(folder);
    names = {entries.name};
end
tokens = regexp(names, pattern, 'tokens', 'once');
names = cellfun(@(token) token{1}, tokens(~cellfun(@isempty, tokens)), 'UniformOutput', false);
end
