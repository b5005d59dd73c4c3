// The calls that the console makes, one function each. /_/api/openapi.json describes them.

import { exchange } from "./http.js";
import { BASE_URL } from "./session.js";

/** For a request that goes through a whole folder or bin. */
const PATIENTLY = { timeout: 10 * 60_000 };
/** The page's own links last long enough to watch a film or resume a download. */
const OWN = { base_url: BASE_URL, expires_in: "4h", ends_with_session: true };

const get = (path, query) => exchange("GET", `/_/api${path}`, { query });
const post = (path, json) => exchange("POST", `/_/api${path}`, { json });
const patch = (path, json) => exchange("PATCH", `/_/api${path}`, { json });
const postAndWait = (path, json) => exchange("POST", `/_/api${path}`, { json, ...PATIENTLY });
const remove = (path, query) => exchange("DELETE", `/_/api${path}`, { query });

export const signIn = (secret) => exchange("POST", "/_/api/sessions", { secret });
export const signOut = (secret) =>
  exchange("DELETE", "/_/api/sessions/current", { secret, timeout: 5000 });
export const whoAmI = () => get("/me");
export const storeUsage = () => get("/usage");
export const storeStatus = () => get("/status");
export const listWebhooks = () => get("/webhooks");
export const changeWebhook = (name, json) => patch(`/webhooks/${encodeURIComponent(name)}`, json);
export const testWebhook = (name) => post(`/webhooks/${encodeURIComponent(name)}/test`, {});

export const listBuckets = (query) => get("/buckets", query);
export const createBucket = (name, settings) => post("/buckets", { name, settings });
export const getBucket = (bucket) => get(`/buckets/${bucket}`);
export const getRights = (bucket, prefix) => get(`/buckets/${bucket}/rights`, { prefix });
export const deleteBucket = (bucket) => remove(`/buckets/${bucket}`, { force: true });
export const configure = (bucket, json) => patch(`/buckets/${bucket}/settings`, json);
export const getReaders = (bucket, cursor) => get(`/buckets/${bucket}/readers`, { cursor });

export const listChanges = (query) => get("/changes", query);
export const planUndo = (bucket, changes) => post(`/buckets/${bucket}/undo-plans`, { changes });

export const listFiles = (bucket, query) => exchange("GET", `/${bucket}`, { query });
export const getFile = (bucket, key) => get(`/buckets/${bucket}/file`, { key });
export const copyFile = (bucket, json) => post(`/buckets/${bucket}/copy`, json);
export const moveFile = (bucket, json) => post(`/buckets/${bucket}/move`, json);
export const copyFolder = (bucket, json) => postAndWait(`/buckets/${bucket}/copy-folder`, json);
export const moveFolder = (bucket, json) => postAndWait(`/buckets/${bucket}/move-folder`, json);
export const findFiles = (bucket, json) => post(`/buckets/${bucket}/find`, json);
export const folderUsage = (bucket, prefix, signal) =>
  exchange("GET", `/_/api/buckets/${bucket}/usage`, { query: { prefix }, signal, ...PATIENTLY });
export const deleteFiles = (bucket, files) => post(`/buckets/${bucket}/delete`, { files });

export const listVersions = (bucket, query) => get(`/buckets/${bucket}/versions`, query);
export const restoreVersion = ({ bucket, key, version }, options) =>
  post(`/buckets/${bucket}/restore`, { key, version, ...options });

export const listBin = (bucket, query) => get(`/buckets/${bucket}/bin`, query);
export const restoreFromBin = ({ bucket, key, version }, options) =>
  post(`/buckets/${bucket}/bin/restore`, { key, version, ...options });
export const purgeFromBin = ({ bucket, key, version }) =>
  post(`/buckets/${bucket}/bin/purge`, { key, version });
export const emptyBin = (bucket) => exchange("DELETE", `/_/api/buckets/${bucket}/bin`, PATIENTLY);

export const listKeys = () => get("/keys");
export const createKey = (json) => post("/keys", json);
export const changeKey = (name, json) => patch(`/keys/${encodeURIComponent(name)}`, json);
export const rotateKey = (name, json) => post(`/keys/${encodeURIComponent(name)}/rotate`, json);
export const deleteKey = (name) => remove(`/keys/${encodeURIComponent(name)}`);

export const createLink = (bucket, json) => post(`/buckets/${bucket}/links`, json);
export const createUploadLink = (bucket, json) => post(`/buckets/${bucket}/upload-links`, json);

/** A link that reads one version, in the bin or not, and can do nothing else. */
export async function ownLink({ bucket, key, version, latest, purge_at: binned }, options) {
  const json = { key, version: latest && !binned ? null : version, ...OWN, ...options };
  return (await post(`/buckets/${bucket}/${binned ? "bin/" : ""}links`, json)).url;
}

export async function ownZipLink(bucket, prefix) {
  return (await post(`/buckets/${bucket}/zip-links`, { prefix, ...OWN })).url;
}

/** The file that now has this name, or null. */
export function currentFile({ bucket, key }) {
  return getFile(bucket, key).catch((error) => {
    if (error.code !== "FileNotFound") throw error;
    return null;
  });
}
