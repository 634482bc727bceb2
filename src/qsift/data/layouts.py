"""Known data sets, described as data: their columns, labels, and the columns that are no features."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """The shape of one public data set."""

    name: str
    columns: tuple[str, ...]
    categorical: tuple[str, ...]
    label: str
    category: str  # the column that names the kind of attack
    categories: tuple[str, ...]  # the benign one first
    spellings: Mapping[str, str]  # other spellings of a category, in lower case
    left_out: Mapping[str, str]  # column -> why it is no feature

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(c for c in self.columns if c not in (*self.left_out, self.label, self.category))


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_CONTAMINANTS = _names("sttl dttl ct_state_ttl ct_srv_src ct_dst_ltm ct_dst_src_ltm ct_src_ltm ct_srv_dst")

UNSW_NB15 = Layout(
    name="UNSW-NB15",
    columns=_names(
        """id dur proto service state spkts dpkts sbytes dbytes rate sttl dttl sload dload sloss dloss sinpkt
        dinpkt sjit djit swin stcpb dtcpb dwin tcprtt synack ackdat smean dmean trans_depth response_body_len
        ct_srv_src ct_state_ttl ct_dst_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm is_ftp_login
        ct_ftp_cmd ct_flw_http_mthd ct_src_ltm ct_srv_dst is_sm_ips_ports attack_cat label"""
    ),
    categorical=("proto", "service", "state"),
    label="label",
    category="attack_cat",
    categories=_names("Normal Generic Exploits Fuzzers DoS Reconnaissance Analysis Backdoor Shellcode Worms"),
    spellings={"backdoors": "Backdoor"},
    left_out={"id": "a row counter"} | dict.fromkeys(_CONTAMINANTS, "an artefact of the test bed"),
)
