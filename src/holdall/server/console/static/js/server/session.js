// Who is signed in. The secret is never kept: only the token that it was traded for, in this tab's
// own storage. There is no cookie, so nothing but this code can send a request as the user.

/** The server's address as this page reached it, with any prefix and without a final slash. */
export const BASE_URL = new URL("../..", location.href).href.slice(0, -1);

const TOKEN = `holdall.token ${BASE_URL}`;
const EXPIRED = `holdall.expired ${BASE_URL}`;
const UNREVOKED = `holdall.unrevoked ${BASE_URL}`;

export const session = {
  /** The answer of /_/api/me. */
  identity: null,

  get token() {
    return sessionStorage.getItem(TOKEN);
  },

  /** Whether it was the server that ended the last session. */
  get expired() {
    return sessionStorage.getItem(EXPIRED) === "true";
  },

  /** Whether the server failed to revoke the last session's token. */
  get unrevoked() {
    return sessionStorage.getItem(UNREVOKED) === "true";
  },

  begin(token) {
    sessionStorage.setItem(TOKEN, token);
    sessionStorage.removeItem(EXPIRED);
  },

  /** Reloading leaves nothing of this user in memory for the next. */
  end({ expired = false, unrevoked = false } = {}) {
    if (!this.token) return;
    sessionStorage.removeItem(TOKEN);
    sessionStorage.setItem(EXPIRED, expired);
    sessionStorage.setItem(UNREVOKED, unrevoked);
    location.reload();
  },
};
