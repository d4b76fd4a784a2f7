// Requests to the server. The token is kept for this tab only, and sent only as a header.

export const hasToken = () => sessionStorage.getItem("token") !== null;
export const setToken = (token) => sessionStorage.setItem("token", token);

export const get = (path, query = {}) => request(path, query, {});
export const post = (path, body) =>
  request(path, {}, { method: "POST", body: JSON.stringify(body) });

async function request(path, query, options) {
  const url = `api/${path}?${new URLSearchParams({ ...query, rounded: true })}`;
  const token = sessionStorage.getItem("token");
  const headers = token === null ? {} : { Authorization: `Bearer ${token}` };
  if (options.body) headers["Content-Type"] = "application/json";
  let reply, answer;
  try {
    reply = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(30000) });
    answer = await reply.json();
  } catch (error) {
    if (error.name === "TimeoutError") throw new Error("The server is slow. Trying again.");
    throw new Error("The server does not answer. Check that `fairstars serve` is running.");
  }
  if (reply.ok) return answer;
  if (reply.status === 401 && token === sessionStorage.getItem("token")) {
    dispatchEvent(new Event("locked"));
  }
  const detail = String(answer.detail);
  const error = new Error(detail[0].toUpperCase() + detail.slice(1));
  throw Object.assign(error, { status: reply.status });
}
