"""What is attached to this PC."""

from typing import Any

from serial.tools import list_ports

from daq.drivers.ni import Ni


def serial_ports() -> list[dict[str, Any]]:
    """Listed without opening them, which could restart an instrument."""
    return [
        {"port": info.device, "description": info.description, "serial_number": info.serial_number}
        for info in sorted(list_ports.comports())
    ]


def ni_devices(server: str | None = None) -> tuple[str, list[dict[str, Any]]]:
    """The driver's version, and each device with its terminals."""
    ni = Ni(server)
    with ni.doing("Listing NI devices"):
        system = ni.system()
        devices = [
            {
                "name": device.name,
                **ni.describe(device.name),
                "inputs": device.ai_physical_chans.channel_names,
                "outputs": device.ao_physical_chans.channel_names,
                "lines": device.do_lines.channel_names,
            }
            for device in system.devices
        ]
        return ".".join(map(str, system.driver_version)), devices


def reset_device(name: str, server: str | None = None) -> None:
    """End the device's tasks and put its outputs in their power-up state. Nothing else in the program does this."""
    ni = Ni(server)
    with ni.doing(f"Resetting {name}"):
        ni.system().devices[name].reset_device()
