function check_version(record, folder)
%CHECK_VERSION Fails if the files are of a later format than these functions know.

if record.format_version > 1
    error('fdtd:input', '%s was written by a newer fdtd; use its MATLAB functions', folder);
end
end
