-- After work that was computed from some rows: mark each one pending if it has changed since, and
-- else clear its mark, if asked to.
--
-- KEYS  the table, its pending marks
-- ARGV  the time; for each row its stamp (0 for none) and a byte, 1 to clear its mark, all joined;
--       the rows' keys; their ids

local call, read, ARGV = redis.call, struct.unpack, ARGV
local rows, cleared = #ARGV[2] / 9, {}
for i, row in ipairs(call('HMGET', KEYS[1], unpack(ARGV, 3, 2 + rows))) do
  local stamp, clear = read('<i8B', ARGV[2], i * 9 - 8)
  if stamp ~= (row and read('>i8', row, 3) or 0) then
    -- A busy row goes to the back, so that it holds up neither the others nor those who wait.
    call('ZADD', KEYS[2], clear == 1 and 'CH' or 'NX', ARGV[1], ARGV[2 + rows + i])
  elseif clear == 1 then
    cleared[#cleared + 1] = ARGV[2 + rows + i]
  end
end
if #cleared > 0 then call('ZREM', KEYS[2], unpack(cleared)) end
