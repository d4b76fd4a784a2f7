-- A shard's counters and leaderboards. Changes gather here and are written once a call.
--
-- A board holds every member whose score is above the board's floor. The floor rises whenever the
-- board grows past TRIM_AT, so most reviews cost one comparison and no memory. A board that has
-- shrunk towards the depth that queries may reach asks to be refilled.

local SUMMARY, BOARD = KEYS[1], prefix .. ':board:' .. tag
local TRIM_AT, TRIM_TO, REFILL_BELOW = 3000, 2500, 1100

local tallies = {}
local function tally(name, change)
  tallies[name] = (tallies[name] or 0) + change
end

local floors, touched = {}, {}
local function place(board, member, old, new)
  if old == new or old <= 0 and new <= 0 then return end
  local floor = floors[board]
  if not floor then
    floor = tonumber(call('HGET', SUMMARY, 'floor:' .. board) or 0)
    floors[board] = floor
  end
  if new > 0 and new + 1 > floor then
    -- A stable fraction breaks ties, so that a trim never has to drop a whole score.
    local score = new + tonumber(redis.sha1hex(member):sub(1, 7), 16) / 2 ^ 28
    if score > floor then
      call('ZADD', BOARD .. board, score, member)
      touched[board] = true
      return
    end
  end
  if old > 0 and old + 1 > floor and call('ZREM', BOARD .. board, member) == 1 then
    touched[board] = true
  end
end

local function write_summary()
  for name, change in pairs(tallies) do
    -- The bias histogram's bins are numbers.
    if change ~= 0 then call('HINCRBY', SUMMARY, name, change) end
  end
  for board in pairs(touched) do
    local key = BOARD .. board
    local size = call('ZCARD', key)
    if size > TRIM_AT then
      local last = size - TRIM_TO - 1
      call('HSET', SUMMARY, 'floor:' .. board, call('ZRANGE', key, last, last, 'WITHSCORES')[2])
      call('ZREMRANGEBYRANK', key, 0, last)
    elseif size < REFILL_BELOW and floors[board] > 0 then
      call('HSET', SUMMARY, 'refill', 1)
    end
  end
end
