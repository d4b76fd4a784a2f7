-- Replace a string, if it is the expected one.
--
-- KEYS  the string
-- ARGV  the expected value; the new one, or none to remove it; optionally, its life in ms

if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
if ARGV[3] then
  redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
elseif ARGV[2] then
  redis.call('SET', KEYS[1], ARGV[2])
else
  redis.call('DEL', KEYS[1])
end
return 1
