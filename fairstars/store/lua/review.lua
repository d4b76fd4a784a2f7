-- The review step. It decides which version of a review is the newest, and knows its author and
-- business, which a delete need not name. A delete leaves its version behind as a marker.
--
-- A record is the version, generation and revision, then places (author, business). The first
-- place is the current one, with no business if the review is deleted. On a Cluster, former places
-- follow until the review has been taken from them.

local HEAD, PLACE = '>c21HI6', '>Hc0Hc0'
local RECORD = HEAD .. 'Hc0Hc0'
local records = cached_hash(prefix .. ':r:' .. tag)

-- Lua's own comparison of strings follows the server's locale.
local function older(version, other)
  for i = 1, 21 do
    local a, b = version:byte(i), other:byte(i)
    if a ~= b then return a < b end
  end
  return false
end

local function forget_places(id, revision)
  local record = records.get(id)
  if not record then return end
  local _, _, stored_revision, _, _, after = unpack_fields(RECORD, record)
  if stored_revision == revision then records.set(id, record:sub(1, after - 1)) end
end

local send_forget_places = via('forget_places', forget_places)

-- Returns the revision under which the review now stands, or nil for a stale version.
local function replace(record, id, version, user, business)
  local old_version, old_generation, revision, at = unpack_fields(HEAD, record)
  if version == old_version then
    if generation < old_generation then return nil end
  elseif older(version, old_version) then
    return nil
  else
    tally('edits', 1)
  end
  local duplicate = version == old_version and generation == old_generation
  if not duplicate then revision = revision < now_ms and now_ms or revision + 1 end

  local former = ''
  while at <= #record do
    local old_user, old_business
    old_user, old_business, at = unpack_fields(PLACE, record, at)
    if old_business ~= '' and (old_user ~= user or old_business ~= business) then
      if old_user ~= '' and old_user ~= user then send_drop_entry(old_user, id, revision) end
      if old_business ~= business then send_drop_edge(old_business, id, revision) end
      if not whole then
        former = former .. pack(PLACE, #old_user, old_user, #old_business, old_business)
      end
    end
  end
  if former ~= '' then send_forget_places(id, revision) end
  if not duplicate then
    records.set(id,
      pack(RECORD, version, generation, revision, #user, user, #business, business) .. former)
  end
  return revision
end

local function put_review(id, row, version, user, business, stars, residual, helpfulness)
  local record, revision = records.get(id), now_ms
  if record then
    revision = replace(record, id, version, user, business)
    if not revision then return answer(row, NONE) end
  else
    records.set(id, pack(RECORD, version, generation, revision, #user, user, #business, business))
  end
  if user ~= '' then
    send_entry(user, row, id, revision, business, stars, residual, helpfulness)
  else
    answer(row, 0)
    if business ~= '' then send_edge(business, id, revision, 0, stars, 0, helpfulness, '') end
  end
end

local function check_review(id, version)
  local record = records.get(id)
  if record and record:sub(1, 21) ~= version then outbox[#outbox + 1] = { 'replaced', id } end
end
