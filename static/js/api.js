/** Throws an Error with the server's own words. */
export async function api(method, path, body) {
  const token = document.querySelector('meta[name="csrf-token"]').content;
  const response = await fetch(`/api${path}`, {
    method,
    headers: { "Content-Type": "application/json", "X-CSRFToken": token },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("Loomweb does not answer. Check that it is running, then try again.");
  });
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw new Error(answer?.detail ?? `Loomweb answered ${response.status}.`, { cause: response.status });
  return answer;
}
