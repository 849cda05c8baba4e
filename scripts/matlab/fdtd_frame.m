function frame = fdtd_frame(series, n)
%FDTD_FRAME Read one snapshot.
%   F = FDTD_FRAME(R.movie, N) has t, x, y, z and the fields, as (x, y, z), at R.movie.t(N).
%
%   See also FDTD_OPEN.

if ~isscalar(n) || ~any(n == 1:numel(series.files))
    error('fdtd:input', 'the snapshots are numbered from 1 to %d', numel(series.files));
end
frame = read_datasets(series.files{n});
end
