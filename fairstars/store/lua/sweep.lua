-- The sweep carries a dirty user's bias to every business that the user has reviewed, a bounded
-- number of edges a call.
--
-- DIRTY   user -> when the user was marked, in ms
-- SWEEPS  user -> the sequence at which an unfinished pass began, and its HSCAN cursor

-- Runs once the edges are written. The mark goes only if the bias held still for a whole pass.
local function swept(user, began, cursor)
  local totals = call('HGET', USER_REVIEWS .. user, TOTALS)
  if totals and cursor ~= '0' then
    return call('HSET', SWEEPS, user, pack('>I7', began) .. cursor)
  end
  call('HDEL', SWEEPS, user)
  if totals and unpack_fields(USER_TOTALS, totals) ~= began then
    call('ZADD', DIRTY, now_ms, user)
  else
    call('ZREM', DIRTY, user)
  end
end

local send_swept = via('swept', swept)

local function sweep_user(user, budget)
  local key = USER_REVIEWS .. user
  local sequence, _, _, _, _, applied =
    unpack_fields(USER_TOTALS, call('HGET', key, TOTALS) or NO_USER)
  local began, cursor = sequence, '0'
  local pass = call('HGET', SWEEPS, user)
  if pass then began, cursor = unpack_fields('>I7', pass), pass:sub(8) end

  local page = call('HSCAN', key, cursor, 'COUNT', budget)
  local fields = page[2]
  for i = 1, #fields, 2 do
    local id, entry = fields[i], fields[i + 1]
    if id ~= TOTALS then
      local revision, stars, _, helpfulness, at = unpack_fields(ENTRY, entry)
      send_edge(entry:sub(at), id, revision, sequence, stars, applied, helpfulness, user)
    end
  end
  send_swept(user, began, page[1])
  return #fields / 2
end

-- Sweep the users who have waited longest, and at least `wait_ms`: waiting lets one pass serve
-- several of a user's reviews. Returns the work done, in edges and users.
local function sweep(budget, wait_ms)
  local done = 0
  for _, user in ipairs(call('ZRANGEBYSCORE', DIRTY, 0, now_ms - wait_ms, 'LIMIT', 0, 100)) do
    done = done + 1 + sweep_user(user, budget - done)
    if done >= budget then break end
  end
  return done
end
