-- Run commands in one bucket, if all that they were computed from still holds; else run none.
--
-- KEYS  the bucket's summary, the table, its removals, then the key of each command
-- ARGV  the fence; the least revision of a new item; each new item's review key and revision,
--       joined; the stamp of each row, joined (0 for none); the number of rows, and their keys;
--       then each command: its name, the number of its further arguments, and those
--
-- Replies 'done', 'fenced', 'conflict', or the positions of the items that were removed since.

local call, read, unpack, ARGV, KEYS = redis.call, struct.unpack, unpack, ARGV, KEYS
if call('HGET', KEYS[1], 'fence') ~= ARGV[1] then return 'fenced' end

local items, stamps, at = ARGV[3], ARGV[4], 6 + ARGV[5]
local rows = call('HMGET', KEYS[2], unpack(ARGV, 6, at - 1))
for i, stamp in ipairs({ read('<' .. string.rep('i8', #rows), stamps) }) do
  if i <= #rows and stamp ~= (rows[i] and read('>i8', rows[i], 3) or 0) then return 'conflict' end
end

if #items > 0 and call('ZCOUNT', KEYS[3], '(' .. ARGV[2], '+inf') > 0 then
  local late, reviews, revisions = {}, {}, {}
  for i = 1, #items / 20 do reviews[i], revisions[i] = read('<c12i8', items, i * 20 - 19) end
  for i, removed in ipairs(call('ZMSCORE', KEYS[3], unpack(reviews))) do
    if removed and tonumber(removed) > revisions[i] then late[#late + 1] = i - 1 end
  end
  if #late > 0 then return late end
end

for key = 4, #KEYS do
  local last = at + 1 + ARGV[at + 1]
  call(ARGV[at], KEYS[key], unpack(ARGV, at + 2, last))
  at = last + 1
end
return 'done'
