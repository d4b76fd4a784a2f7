-- The sweep carries a dirty user's bias to every business that the user has reviewed, a bounded
-- number of edges a call.
--
-- DIRTY   user -> when the user was marked, in ms
-- SWEEPS  user -> the sequence at which an unfinished pass began, and its HSCAN cursor

-- Runs once the edges are written. The mark goes only if the bias held still for a whole pass.
local function swept(user, began, cursor)
  local totals = users.get(user)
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

-- Add the next of a user's edges to `edges`, as flat messages. Returns the arguments of `swept`.
local function gather(user, budget, edges)
  local sequence, _, _, _, _, applied = unpack_fields(USER_TOTALS, users.get(user) or NO_USER)
  local began, cursor = sequence, '0'
  local pass = call('HGET', SWEEPS, user)
  if pass then began, cursor = unpack_fields('>I7', pass), pass:sub(8) end

  local items, next_cursor = users.page(user, cursor, budget)
  local n = #edges
  for i = 1, #items, 2 do
    local revision, stars, _, helpfulness, at = unpack_fields(ENTRY, items[i + 1])
    edges[n + 1], edges[n + 2], edges[n + 3] = items[i + 1]:sub(at), items[i], revision
    edges[n + 4], edges[n + 5], edges[n + 6] = sequence, stars, applied
    edges[n + 7], edges[n + 8], n = helpfulness, user, n + 8
  end
  return { user, began, next_cursor }
end

-- Sweep the users who have waited longest, and at least `wait_ms`: waiting lets one pass serve
-- several of a user's reviews. Returns the work done, in edges and users.
local function sweep(budget, wait_ms)
  local due = call('ZRANGEBYSCORE', DIRTY, 0, now_ms - wait_ms, 'LIMIT', 0, 100)
  local edges, passes, done = {}, {}, 0
  for i, user in ipairs(due) do
    passes[i] = gather(user, budget - done, edges)
    done = i + #edges / 8
    if done >= budget then break end
  end
  if whole then businesses.fetch(edges, 1, 8) end
  for i = 1, #edges, 8 do send_edge(unpack(edges, i, i + 7)) end
  for _, pass in ipairs(passes) do send_swept(unpack(pass)) end
  return done
end
