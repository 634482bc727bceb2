"""Known data sets, described as data: their columns, labels, and the columns that are no features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from qsift.data.names import name_key

IDENTIFIER, ADDRESS, PORT, TIMESTAMP = "an identifier", "an address", "a port", "a timestamp"
CONTAMINANT = "a contaminant: it reflects the test bed, not the traffic"


@dataclass(frozen=True)
class Layout:
    """The shape of one public data set."""

    name: str
    signature: tuple[str, ...]  # a table with most of these columns has this layout
    label: str | None  # the column that says benign or attack; without one, that follows from `category`
    category: str  # the column that names the kind of attack
    benign: str  # the category of benign rows
    left_out: Mapping[str, str]  # column -> why it is no feature
    columns: tuple[str, ...] = ()  # all columns in order, where their order is fixed
    categorical: tuple[str, ...] = ()
    case_sensitive: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()  # keys that JSON records leave out when they have no value
    spellings: Mapping[str, str] = field(default_factory=dict)  # by `category_key`: what a cell stands for

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(c for c in self.columns if c not in (*self.left_out, self.label, self.category))


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _because(reason: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), reason)


_UNSW_CONTAMINANTS = _because(
    CONTAMINANT, "sttl dttl ct_state_ttl ct_srv_src ct_dst_ltm ct_dst_src_ltm ct_src_ltm ct_srv_dst"
)

UNSW_NB15 = Layout(
    name="UNSW-NB15",
    signature=_names("sinpkt dinpkt smean dmean response_body_len rate stcpb ackdat"),
    columns=_names(
        """id dur proto service state spkts dpkts sbytes dbytes rate sttl dttl sload dload sloss dloss sinpkt
        dinpkt sjit djit swin stcpb dtcpb dwin tcprtt synack ackdat smean dmean trans_depth response_body_len
        ct_srv_src ct_state_ttl ct_dst_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm is_ftp_login
        ct_ftp_cmd ct_flw_http_mthd ct_src_ltm ct_srv_dst is_sm_ips_ports attack_cat label"""
    ),
    categorical=("proto", "service", "state"),
    label="label",
    category="attack_cat",
    benign="Normal",
    spellings={"backdoors": "Backdoor"},
    left_out={"id": IDENTIFIER} | _UNSW_CONTAMINANTS,
)

UNSW_NB15_RAW = Layout(
    name="UNSW-NB15 (raw)",
    signature=_names("sintpkt dintpkt smeansz dmeansz res_bdy_len stcpb ackdat"),
    columns=_names(
        """srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss dloss service sload dload spkts
        dpkts swin dwin stcpb dtcpb smeansz dmeansz trans_depth res_bdy_len sjit djit stime ltime sintpkt dintpkt
        tcprtt synack ackdat is_sm_ips_ports ct_state_ttl ct_flw_http_mthd is_ftp_login ct_ftp_cmd ct_srv_src
        ct_srv_dst ct_dst_ltm ct_src_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm attack_cat label"""
    ),
    categorical=UNSW_NB15.categorical,
    label="label",
    category="attack_cat",
    benign="Normal",
    spellings={"": "Normal", "backdoors": "Backdoor"},
    left_out=_because(ADDRESS, "srcip dstip")
    | _because(PORT, "sport dsport")
    | _because(TIMESTAMP, "stime ltime")
    | _UNSW_CONTAMINANTS,
)

NSL_KDD = Layout(
    name="NSL-KDD",
    signature=_names("protocol_type wrong_fragment num_compromised srv_serror_rate dst_host_srv_count"),
    columns=_names(
        """duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot
        num_failed_logins logged_in num_compromised root_shell su_attempted num_root num_file_creations num_shells
        num_access_files num_outbound_cmds is_host_login is_guest_login count srv_count serror_rate
        srv_serror_rate rerror_rate srv_rerror_rate same_srv_rate diff_srv_rate srv_diff_host_rate dst_host_count
        dst_host_srv_count dst_host_same_srv_rate dst_host_diff_srv_rate dst_host_same_src_port_rate
        dst_host_srv_diff_host_rate dst_host_serror_rate dst_host_srv_serror_rate dst_host_rerror_rate
        dst_host_srv_rerror_rate label difficulty"""
    ),
    categorical=("protocol_type", "service", "flag"),
    label=None,
    category="label",
    benign="normal",
    spellings={"normal.": "normal"},
    left_out=_because("a score that was computed from the label", "difficulty difficulty_level level"),
)

CIC_IDS2017 = Layout(
    name="CIC-IDS2017",
    signature=_names("flow_duration total_fwd_packets total_backward_packets flow_iat_mean fwd_iat_total"),
    label=None,
    category="label",
    benign="BENIGN",
    left_out=_because(IDENTIFIER, "flow_id")
    | _because(ADDRESS, "source_ip destination_ip src_ip dst_ip external_ip")
    | _because(PORT, "source_port destination_port src_port dst_port")
    | _because(TIMESTAMP, "timestamp")
    | _because("a second copy of a column", "fwd_header_length.1"),
)

NETFLOW_V2 = Layout(
    name="NetFlow v2",
    signature=_names("l7_proto in_bytes out_bytes in_pkts out_pkts flow_duration_milliseconds"),
    label="label",
    category="attack",
    benign="Benign",
    left_out=_because(ADDRESS, "ipv4_src_addr ipv4_dst_addr")
    | _because(PORT, "l4_src_port l4_dst_port")
    | _because(TIMESTAMP, "flow_start_milliseconds flow_end_milliseconds")
    | _because(IDENTIFIER, "dataset"),
)

ZEEK_CONN = Layout(
    name="Zeek conn",
    signature=_names("conn_state missed_bytes orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes"),
    categorical=_names("proto service conn_state history local_orig local_resp"),
    case_sensitive=("history",),  # upper case is the originator, lower case the responder
    optional=_names("service duration orig_bytes resp_bytes local_orig local_resp history"),
    label="label",
    category="detailed-label",
    benign="Benign",
    spellings={"": "Benign"},
    left_out=_because(IDENTIFIER, "uid tunnel_parents community_id vlan inner_vlan")
    | _because(ADDRESS, "id.orig_h id.resp_h orig_l2_addr resp_l2_addr")
    | _because(PORT, "id.orig_p id.resp_p")
    | _because(TIMESTAMP, "ts _write_ts"),
)

LAYOUTS = (UNSW_NB15, UNSW_NB15_RAW, NSL_KDD, CIC_IDS2017, NETFLOW_V2, ZEEK_CONN)


def recognise(columns: Sequence[str]) -> Layout | None:
    """The layout that a table with these columns has, if any."""
    keys = set(map(name_key, columns))

    def share(layout: Layout) -> float:
        return sum(name_key(name) in keys for name in layout.signature) / len(layout.signature)

    best = max(LAYOUTS, key=share)
    return best if share(best) > 0.5 else None


def names_for(rows: list[list[str]]) -> list[str] | None:
    """The header that these rows lack, if they have a layout's width and words in just its text columns.

    The last columns, which hold the labels, may be absent.
    """
    width = len(rows[0])
    words = {column for column in range(width) if any(row[column].strip()[:1].isalpha() for row in rows)}
    for layout in LAYOUTS:
        names = layout.columns[:width]
        if len(names) == width >= len(layout.columns) - 2:
            required = {names.index(name) for name in layout.categorical if name != "service"}
            if required <= words and len(words) <= len(layout.categorical) + 3:
                return list(names)
    return None
