"""The Lua scripts of the Redis backend. Each is atomic, and uses the server's clock.

Teammates on earlier releases run their own scripts on the same keys, so the stored values and the messages on the
`news` channel must keep their form.
"""

# A lease is a field of one hash, KEYS[1], with the value "<end in ms> <clone> <developer> <holder>".
# ARGV: the `news` channel, the clone, then each script's own.
_PRELUDE = """
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local function lease(name)
  local value = redis.call('HGET', KEYS[1], name)
  local ends, clone = string.match(value or '', '^(%d+) (%S+)')
  return value, ends and tonumber(ends) > now and clone
end
local function announce(changed)
  redis.call('PUBLISH', ARGV[1], cjson.encode({now = now, leases = changed}))
  for name, value in pairs(changed) do
    redis.call('PUBLISH', ARGV[1] .. ':file:' .. name, cjson.encode({now = now, leases = {[name] = value}}))
  end
end
"""

# KEYS[2] has the clones that were granted a lease within a lease's lifetime, each scored by when that ends.
RESERVE = f"""{_PRELUDE}
local taken, value = {{}}, string.format('%d %s %s', now + ARGV[3], ARGV[2], ARGV[4])
for i = 5, #ARGV do
  local other, clone = lease(ARGV[i])
  if clone and clone ~= ARGV[2] then taken[ARGV[i]] = other end
end
if next(taken) then return cjson.encode({{now = now, leases = taken}}) end
for i = 5, #ARGV do
  redis.call('HSET', KEYS[1], ARGV[i], value)
  taken[ARGV[i]] = value
end
redis.call('ZADD', KEYS[2], now + ARGV[3], ARGV[2])
redis.call('ZREMRANGEBYSCORE', KEYS[2], 0, now)
for _, key in ipairs(KEYS) do
  if redis.call('PTTL', key) < tonumber(ARGV[3]) then redis.call('PEXPIRE', key, ARGV[3]) end
end
announce(taken)
"""

RELEASE = f"""{_PRELUDE}
local freed = {{}}
for i = 3, #ARGV do
  local value, clone = lease(ARGV[i])
  if value and (not clone or clone == ARGV[2]) then redis.call('HDEL', KEYS[1], ARGV[i]) end
  if clone == ARGV[2] then freed[ARGV[i]] = '' end
end
if next(freed) then announce(freed) end
"""

# KEYS: the stream, and the highest number that this sender has stored. An event is stored only if its own is higher.
# ARGV: the stream's size, how long the number is kept, the number that was accepted last, then numbers and events.
# If the server has lost what it accepted, the batch is refused, since its numbers would hide the gap.
SEND = """
local last = tonumber(redis.call('GET', KEYS[2]) or 0)
if last < tonumber(ARGV[3]) then return last end
for i = 4, #ARGV, 2 do
  if tonumber(ARGV[i]) > last then
    redis.call('XADD', KEYS[1], 'MAXLEN', ARGV[1], '*', 'event', ARGV[i + 1])
    redis.call('SET', KEYS[2], ARGV[i], 'EX', ARGV[2])
  end
end
"""
