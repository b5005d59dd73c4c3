"""A Django storage back end, views that serve its files, and form errors for its refusals."""

from holdall.integrations.django.forms import FormErrorsMixin, UploadValidator
from holdall.integrations.django.signed import signed_download
from holdall.integrations.django.storage import Storage
from holdall.integrations.django.temporary import EncryptedUploadHandler
from holdall.integrations.django.views import download, download_zip

__all__ = [
    "EncryptedUploadHandler",
    "FormErrorsMixin",
    "Storage",
    "UploadValidator",
    "download",
    "download_zip",
    "signed_download",
]
