-- Move a bucket's offsets on, if it has seen all that came before.
--
-- KEYS  the bucket's summary
-- ARGV  the fence; then for each partition, its field, the offset at which the batch starts, and
--       the one after it
--
-- Replies 'fenced', 'lost', or the offsets as they were.

local call, reached = redis.call, {}
if call('HGET', KEYS[1], 'fence') ~= ARGV[1] then return 'fenced' end
for at = 2, #ARGV, 3 do
  reached[#reached + 1] = tonumber(call('HGET', KEYS[1], ARGV[at]) or 0)
  if reached[#reached] < tonumber(ARGV[at + 1]) then return 'lost' end
end
for i, offset in ipairs(reached) do
  if tonumber(ARGV[3 * i + 1]) > offset then call('HSET', KEYS[1], ARGV[3 * i - 1], ARGV[3 * i + 1]) end
end
return reached
