"""Frames against the data sheet's worked examples, and both ends of the wire against arbitrary bytes."""

import math
import os
import random
import struct
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramanlive.acquisition.protocols.ocean_binary import (
    FOOTER,
    START,
    CorruptFrame,
    Decoder,
    Flag,
    Message,
    MessageType,
)
from ramanlive.simulators import SimulatedBench
from ramanlive.simulators.wire import DEVICES

u16, u32 = st.integers(0, 2**16 - 1), st.integers(0, 2**32 - 1)
messages = st.builds(Message, u32, st.binary(max_size=80), u16, u32, u16, st.booleans())
noise = st.lists(st.binary(max_size=30) | st.sampled_from([START, FOOTER, START[:1]])).map(b"".join)


def drain(decoder, data):
    while True:
        with suppress(CorruptFrame):
            if (message := decoder.feed(data)) is None:
                return
            yield message
        data = b""


def mutate(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        data[at : at + chance.choice([0, 1, 1, 5, 50])] = chance.randbytes(chance.choice([0, 1, 1, 5]))
    return bytes(data)


@pytest.mark.parametrize(
    ("message", "wire"),
    [
        (
            Message(MessageType.SET_INTEGRATION, struct.pack("<I", 100_000), Flag.ACK_REQUESTED),
            "C1C0001104000000100011000000000000000000000000 04A0860100" + "00" * 12 + "14" + "00" * 19,
        ),
        (Message(MessageType.TAKE_SPECTRUM), "C1C000110000000028091000" + "00" * 28 + "14" + "00" * 19),
        (
            Message(MessageType.GET_SERIAL, b"", Flag.ACK_REQUESTED, regarding=1, md5=True),
            "C1C00011040000000001000001000000000000000000 01"
            + "00" * 17
            + "14000000 21455439404B60BF2BA382E0A61BAC77",
        ),
    ],
)
def test_worked_frames(message, wire):
    assert message.encode() == bytes.fromhex(wire + "C5C4C3C2")
    assert Decoder().feed(message.encode()) == message


@given(st.lists(messages, max_size=4), st.integers(1, 200))
def test_frames_survive_any_chunking(sent, size):
    stream, decoder = b"".join(message.encode() for message in sent), Decoder()
    assert [
        found for at in range(0, len(stream), size) for found in drain(decoder, stream[at : at + size])
    ] == sent


@given(messages, noise, st.integers(0, 200))
def test_a_reply_is_found_after_noise_and_a_cut_frame_without_reading_past_it(reply, junk, cut):
    reply = Message(
        MessageType.TAKE_SPECTRUM, reply.data, reply.flags, reply.regarding, reply.error, reply.md5
    )
    late = Message(MessageType.TAKE_SPECTRUM, bytes(99), regarding=reply.regarding ^ 0xFFFFFFFF).encode()[
        :cut
    ]
    stream, decoder, found = late + junk + reply.encode(), Decoder(reply_to=reply), None
    while found is None:
        assert 0 < decoder.missing <= len(stream)
        data, stream = stream[: decoder.missing], stream[decoder.missing :]
        found = decoder.feed(data)
    assert (found, stream) == (reply, b"")


def test_a_damaged_frame_with_a_checksum_never_decodes_to_another_message():
    """RAMANLIVE_FUZZ=100 makes this a hundred times longer."""
    chance, rejected = random.Random(1), 0
    for turn in range(5000 * int(os.environ.get("RAMANLIVE_FUZZ", 1))):
        sent = Message(
            MessageType.TAKE_SPECTRUM, chance.randbytes(chance.choice([0, 4, 17, 300])), 3, turn, md5=True
        )
        found = list(drain(Decoder(reply_to=sent), mutate(sent.encode(), chance)))
        assert [message for message in found if message.md5] in ([], [sent])
        rejected += not found
    assert rejected > 3000


REQUESTS = {
    "qepro": [Message(kind, bytes(size), 4).encode() for kind in MessageType for size in (0, 1, 4)],
    "scpi": [
        b"*CLS;MEAS:SPEC:CONF:EXP:TIME 0.1;*ESR?\n",
        b"MEAS:SPEC:CONF:AVER:NUMB 1e999\n",
        b"SYST:ERR?\n",
    ],
    "aq6373": [b":INIT:SMOD 1\r\n", b":FORM:DATA REAL,32\r\n", b":TRAC:Y? TRA\r\n", b'OPEN "a"\r\n'],
    "cobolt": [b"p 0.05\r", b"p nan\r", b"@cob1\r", b"l?\r"],
    "ips": [b"LASER:CUR 200\n", b"LASER:EN 1\n", b"LASER:CUR nan\n", b"STAT?\n"],
    "ms2000": [b"M X=10 Y=-2.5\r", b"R X=inf\r", b"W X Y\r", b"/\r"],
}


@pytest.mark.parametrize("name", DEVICES)
def test_a_simulator_outlives_damaged_requests(name):
    device, chance = DEVICES[name](SimulatedBench(time_scale=math.inf)), random.Random(2)
    read, answered = device.reader(), 0
    for _ in range(1000 * int(os.environ.get("RAMANLIVE_FUZZ", 1))):
        data = chance.choice(REQUESTS[name])
        for request in read(mutate(data, chance) if chance.random() < 0.6 else data):
            answered += bool(device.handle(request).data)
    assert answered > 50
    assert math.isfinite(device.bench.focus.power_mw + sum(device.bench.stage.position_um()))
