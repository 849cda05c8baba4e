function [values, label, unit] = scaled(values, name, unit)
%SCALED Values in the multiple of a unit that suits them, and a label for their axis.

prefixes = {'a', 'f', 'p', 'n', '{\mu}', 'm', '', 'k', 'M', 'G', 'T', 'P'};
sizes = 1000 .^ (-6:5);
finite = values(isfinite(values));
largest = max([0; abs(finite(:))]);
n = find(largest < 2000 * sizes, 1);
if isempty(n) || largest == 0 || (largest >= 0.5 && largest < 2)
    n = find(sizes == 1);
end
values = values / sizes(n);
unit = [prefixes{n} unit];
label = sprintf('%s (%s)', name, unit);
end
