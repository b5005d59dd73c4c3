"""What each operation takes, in the words of the manual. Nothing here is derived from the server.

To add an operation, add a row, or add its request to the row that says the same of its siblings.
"""

from datetime import UTC, datetime, timedelta

from tests.service.rights.requests import S3, Api, Http, Listen, Mcp, Sts, Tus, allow, policy
from tests.service.rights.row import Row
from tests.service.rights.scene import (
    ADMIN,
    ANY_GRANT,
    ANY_KEY,
    BUCKET_MANAGERS,
    BUCKET_READERS,
    BUCKET_WRITERS,
    EVERYONE,
    MANAGERS,
    READERS,
    TEMPORARY,
    WRITERS,
)

A, SOURCE = "in/a", "{bucket}/in/a"
UPLOAD = {"Key": "in/up", "UploadId": "{upload}"}
PARTS = {"Parts": [{"PartNumber": 1, "ETag": "{part}"}]}
TAGS = {"TagSet": [{"Key": "a", "Value": "b"}]}
TOMORROW = datetime.now(UTC) + timedelta(days=1)
RETAINED = {"ObjectLockMode": "GOVERNANCE", "ObjectLockRetainUntilDate": TOMORROW}
RETENTION = {"Mode": "GOVERNANCE", "RetainUntilDate": TOMORROW}
CORS = {"CORSRules": [{"AllowedOrigins": ["*"], "AllowedMethods": ["GET"]}]}
LIFECYCLE = {"Rules": [{"Status": "Enabled", "Filter": {}, "Expiration": {"Days": 9}}]}
ENCRYPTION = {"Rules": [{"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}]}
OWNERSHIP = {"Rules": [{"ObjectOwnership": "ObjectWriter"}]}
LOCK = S3("PutObjectLockConfiguration", ObjectLockConfiguration={"ObjectLockEnabled": "Enabled"})

# fmt: off
ROWS = [
    # The store
    Row("know itself", ANY_KEY, Api("who_am_i")),
    Row("get a token", ANY_KEY - TEMPORARY, Api("start_session"), Sts("AssumeRole")),
    Row("end its own token, which a secret is not", ANY_KEY, Api("end_session", "InvalidArgument"),
        among=EVERYONE - TEMPORARY),
    Row("revoke a temporary key by its id", ADMIN, Api("delete_key", at="HT" + "0" * 18)),
    Row("list buckets", ANY_KEY,
        S3("ListBuckets"), Http("GET /?limit=2"), Api("list_buckets", limit=2),
        Mcp("list_buckets", limit=2)),
    Row("create a bucket", ADMIN | {"creator"},
        S3("CreateBucket", Bucket="{new}"), Http("PUT /{new}"), Api("create_bucket", name="{new}")),
    Row("administer", ADMIN,
        Api("list_keys"), Api("create_key", name="{new}"), Api("rotate_key", at="{spare}"),
        Api("change_key", at="{spare}", add_grants=["{new}:read"]),
        Api("delete_key", at="{spare}"), Api("store_usage"), Api("store_status")),
    Row("follow the changes that it may see", ANY_KEY,
        Api("list_changes", after="now"), Api("stream_changes", after="now")),
    Row("follow a folder's changes", READERS,
        Api("list_changes", bucket="{bucket}", prefix="in/"),
        Api("list_changes", bucket="{bucket}", key=A, newest_first=True),
        Api("stream_changes", bucket="{bucket}", prefix="in/")),
    Row("administer webhooks", ADMIN,
        Api("list_webhooks"), Api("create_webhook", "InvalidArgument", name="{new}", url="none"),
        *(Api(f"{verb}_webhook", "WebhookNotFound", at="{new}")
          for verb in ("get", "change", "try", "delete"))),
    Row("read the metrics", ADMIN | {"monitor"}, Http("GET /_/metrics")),

    Row("stage a file, and complete or abort it", WRITERS,
        Http("PUT /{bucket}/in/new?stage"), Api("complete_staged", key="in/a", id="{staged}"),
        Api("abort_staged", key="in/a", id="{staged}")),

    # Upload links. What their holders may do is in tests/server/upload.
    Row("sign an upload link", WRITERS - TEMPORARY,
        Api("create_upload_link", key="in/new"), Api("create_upload_link", prefix="in")),
    Row("sign an upload link for the whole bucket", BUCKET_WRITERS - TEMPORARY,
        Api("create_upload_link", prefix="")),

    # A bucket
    Row("see a bucket's outline", ANY_GRANT,
        S3("HeadBucket"), S3("GetBucketLocation"), S3("GetBucketVersioning"),
        S3("GetObjectLockConfiguration", "ObjectLockConfigurationNotFoundError"),
        Api("get_bucket"), Api("get_rights"), Api("get_undo_plans", changes=[])),
    Row("read a bucket's configuration", BUCKET_READERS,
        S3("GetBucketAcl"), S3("GetBucketTagging", "NoSuchTagSet"),
        S3("GetBucketAccelerateConfiguration"),
        S3("GetBucketLogging"),
        S3("GetBucketReplication", "ReplicationConfigurationNotFoundError"),
        S3("GetBucketRequestPayment"),
        S3("GetBucketWebsite", "NoSuchWebsiteConfiguration"),
        S3("GetBucketCors", "NoSuchCORSConfiguration"),
        S3("GetBucketEncryption", "ServerSideEncryptionConfigurationNotFoundError"),
        S3("GetBucketLifecycleConfiguration", "NoSuchLifecycleConfiguration"),
        S3("GetBucketOwnershipControls", "OwnershipControlsNotFoundError")),
    Row("read a bucket's policy", BUCKET_MANAGERS,
        S3("GetBucketPolicy", "NoSuchBucketPolicy"), S3("GetBucketPolicyStatus"),
        Api("get_readers"),
        S3("GetPublicAccessBlock", "NoSuchPublicAccessBlockConfiguration")),
    Row("see and clear a bucket's notifications", BUCKET_MANAGERS,
        S3("GetBucketNotificationConfiguration"),
        S3("PutBucketNotificationConfiguration", NotificationConfiguration={})),
    Row("listen to a folder", READERS, Listen("ListenBucketNotification", prefix="in/")),
    Row("listen to the store", ANY_KEY, Listen("ListenNotification")),
    Row("point a bucket at any webhook", ADMIN,
        S3("PutBucketNotificationConfiguration", "InvalidArgument", NotificationConfiguration={
            "QueueConfigurations": [
                {"QueueArn": "arn:minio:sqs::{new}:webhook", "Events": ["s3:ObjectCreated:*"]}]})),
    Row("configure a bucket", BUCKET_MANAGERS,
        S3("PutBucketVersioning", VersioningConfiguration={"Status": "Enabled"}), LOCK,
        S3("PutBucketAcl", ACL="public-read"), S3("PutBucketTagging", Tagging=TAGS),
        S3("PutBucketCors", CORSConfiguration=CORS),
        S3("PutBucketLifecycleConfiguration", LifecycleConfiguration=LIFECYCLE),
        S3("PutBucketOwnershipControls", OwnershipControls=OWNERSHIP),
        policy(allow("s3:GetObject")),
        S3("PutPublicAccessBlock", PublicAccessBlockConfiguration={}),
        S3("DeleteBucketTagging"), S3("DeleteBucketCors"), S3("DeleteBucketLifecycle"),
        S3("DeleteBucketOwnershipControls"), S3("DeleteBucketPolicy"),
        S3("DeletePublicAccessBlock"), S3("DeleteBucketEncryption"),
        S3("PutBucketEncryption", "InvalidArgument", ServerSideEncryptionConfiguration=ENCRYPTION),
        Api("change_settings", public=True), Api("set_metadata", metadata={"a": "b"})),
    Row("delete a bucket", BUCKET_MANAGERS,
        S3("DeleteBucket", "BucketNotEmpty"), Http("DELETE /{bucket}", "BucketNotEmpty"),
        Api("delete_bucket", force=True)),
    Row("erase files", ADMIN, Api("erase_files", prefix="in/gone")),
    Row("empty the bin", BUCKET_MANAGERS, Api("empty_bin")),

    # Reading
    Row("list files", READERS,
        S3("ListObjects", Prefix="in/"), S3("ListObjectsV2", Prefix="in/"),
        Http("GET /{bucket}?prefix=in/"), Mcp("list_objects", prefix="in/"),
        Mcp("find_objects", prefix="in/", name="*"), Mcp("search_text", prefix="in/", text="new"),
        Api("find_files", prefix="in/", name="*", order="newest")),
    Row("zip a folder", READERS,
        Http("GET /_/zip/{bucket}?prefix=in/"), Api("create_zip_link", prefix="in/")),
    Row("measure a folder", READERS, Api("get_usage", prefix="in/")),
    Row("measure a bucket", BUCKET_READERS, Api("get_usage")),
    Row("list versions", READERS,
        S3("ListObjectVersions", Prefix="in/"), Http("GET /{bucket}?prefix=in/&versions"),
        Http("GET /{bucket}/in/a?versions"), Api("list_versions", key=A),
        Mcp("list_versions", key=A)),
    Row("list uploads", READERS,
        S3("ListMultipartUploads", Prefix="in/"), S3("ListParts", **UPLOAD)),
    Row("list the bin", READERS, Api("list_bin", prefix="in/"), Mcp("list_deleted", prefix="in/")),
    Row("read a file", READERS,
        S3("GetObject", Key=A), S3("HeadObject", Key=A),
        S3("GetObjectAttributes", Key=A, ObjectAttributes=["ETag"]),
        S3("GetObjectTagging", Key=A), S3("GetObjectAcl", Key=A),
        Http("GET /{bucket}/in/a"), Http("HEAD /{bucket}/in/a"), Http("GET /{bucket}/in/a?info"),
        Api("get_file", key=A), Api("create_link", key=A),
        Mcp("read_lines", key=A), Mcp("view_image", "InvalidArgument", key=A),
        Mcp("object_info", key=A), Mcp("download_object", key=A), Mcp("presign_url", key=A)),
    Row("read an old version", READERS,
        S3("GetObject", Key=A, VersionId="{old}"), Http("GET /{bucket}/in/a?version={old}"),
        Mcp("download_object", key=A, version="{old}")),
    Row("learn that a file is absent", READERS,
        S3("GetObject", "NoSuchKey", Key="in/no"), Http("GET /{bucket}/in/no", "FileNotFound"),
        Mcp("object_info", "FileNotFound", key="in/no")),
    Row("read a file's protection", READERS,
        S3("GetObjectRetention", "NoSuchObjectLockConfiguration", Key=A),
        S3("GetObjectLegalHold", Key=A), given=[LOCK]),

    # Changes that can be undone
    Row("put", WRITERS,
        S3("PutObject", Key=A), S3("PostObject", Key=A), Http("PUT /{bucket}/in/a"),
        Mcp("edit_object", key=A, old_text="new", new_text=""),
        Mcp("append_object", key=A, text="!"), Mcp("append_object", key="in/b", text=""),
        Mcp("upload_object", key=A, content=""), Mcp("presign_url", key=A, method="PUT")),
    Row("upload", WRITERS,
        S3("CreateMultipartUpload", Key=A), S3("UploadPart", **UPLOAD, PartNumber=2),
        S3("UploadPartCopy", **UPLOAD, PartNumber=2, CopySource=SOURCE),
        S3("CompleteMultipartUpload", **UPLOAD, MultipartUpload=PARTS),
        S3("AbortMultipartUpload", **UPLOAD),
        Tus("POST"), Tus("HEAD", at="{tus}"), Tus("PATCH", at="{tus}"), Tus("DELETE", at="{tus}")),
    Row("change attributes", WRITERS,
        S3("PutObjectTagging", Key=A, Tagging=TAGS), S3("DeleteObjectTagging", Key=A),
        Api("update_file", key=A, content_type="text/x-new")),
    Row("copy or move within the folder", WRITERS,
        S3("CopyObject", Key="in/b", CopySource=SOURCE),
        Api("copy_file", key=A, to="in/b"), Api("move_file", key=A, to="in/b"),
        Api("copy_folder", prefix="in/", to="in/b/"), Api("move_folder", prefix="in/", to="in/b/"),
        Mcp("move_folder", folder="in", to_folder="in/b"),
        Mcp("copy_object", key=A, to_key="in/b"), Mcp("move_object", key=A, to_key="in/b")),
    Row("copy or move out of the folder", BUCKET_WRITERS,
        S3("CopyObject", Key="out/b", CopySource=SOURCE),
        Api("copy_folder", prefix="in/", to="out/"), Api("move_folder", prefix="in/", to="out/"),
        Mcp("move_folder", folder="in", to_folder="out"),
        Mcp("copy_object", key=A, to_key="out/b"), Mcp("move_object", key=A, to_key="out/b")),
    Row("delete", WRITERS,
        S3("DeleteObject", Key=A), S3("DeleteObjects", Delete={"Objects": [{"Key": A}]}),
        Http("DELETE /{bucket}/in/a"), Api("delete_files", files=[{"key": A}]),
        Mcp("delete_object", key=A), Mcp("delete_folder", folder="in")),
    Row("read what is in the bin", WRITERS,
        Http("GET /_/bin/{bucket}?key=in/gone"), Api("create_bin_link", key="in/gone")),
    Row("restore", WRITERS,
        Api("restore_version", key=A, version="{old}"), Api("restore_from_bin", key="in/gone"),
        Api("restore_from_bin", key="in/gone", replace=True), Mcp("restore_object", key=A),
        Mcp("restore_object", key=A, version="{old}"), Mcp("restore_object", key="in/gone")),

    # Changes that cannot
    Row("destroy a version", MANAGERS,
        S3("DeleteObject", Key=A, VersionId="{old}"),
        S3("DeleteObjects", Delete={"Objects": [{"Key": A, "VersionId": "null"}]}),
        Http("DELETE /{bucket}/in/a?version={old}"), Api("purge_from_bin", key="in/gone"),
        Mcp("delete_object", key=A, version="{old}")),
    Row("set an expiry", MANAGERS,
        Http("PUT /{bucket}/in/a?expires=1h"), Api("set_expiry", key=A, expires="1h")),
    Row("tag a version", MANAGERS, S3("PutObjectTagging", Key=A, Tagging=TAGS, VersionId="{old}")),
    Row("share by an ACL", MANAGERS,
        S3("PutObject", Key=A, ACL="public-read"), S3("PutObjectAcl", Key=A, ACL="public-read"),
        S3("CreateMultipartUpload", Key=A, ACL="public-read")),
    Row("protect a version", MANAGERS,
        S3("PutObject", Key=A, ObjectLockLegalHoldStatus="ON"), S3("PutObject", Key=A, **RETAINED),
        S3("CopyObject", Key="in/b", CopySource=SOURCE, ObjectLockLegalHoldStatus="ON"),
        S3("PutObjectLegalHold", Key=A, LegalHold={"Status": "ON"}),
        S3("PutObjectRetention", Key=A, Retention=RETENTION), given=[LOCK]),
]
# fmt: on
