"""A fake certificate authority for octavia, whose fake amphorae never present a certificate."""

from octavia.certificates.common.local import LocalCert


class Generator:
    def generate_cert_key_pair(self, *args, **kwargs):
        return LocalCert(certificate=b"certificate", private_key=b"key")
