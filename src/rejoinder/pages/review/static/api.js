// Calls to the server. The token comes in the address, after the #, which browsers never send anywhere.

const PATIENCE = 20000;

export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** GET, or POST if there is a body. Throws a Failure unless the server confirms. */
export async function call(path, query = {}, body = undefined) {
  let response, answer;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(query)}`, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${location.hash.slice(1)}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE),
    });
    answer = await response.json();
  } catch {
    throw new Failure("The server does not answer. Start rejoinder review again; this tab will carry on.");
  }
  if (!response.ok) throw new Failure(answer.error, response.status);
  return answer;
}
