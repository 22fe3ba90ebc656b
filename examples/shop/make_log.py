"""Prints a day of a noisy service: one harmless error throughout, and an outage at 14:00."""

from datetime import datetime, timedelta

for step in range(24 * 60 * 12):
    time = datetime(2026, 3, 1) + timedelta(seconds=5 * step)
    if time.hour == 14 and time.minute < 5 and step % 2 == 0:
        message = "ERROR connection to db:5432 refused"
    elif step % 23 == 0:
        message = f"ERROR client {step * 37 % 9000} went away"
    else:
        message = f"INFO GET /cart 200 in {20 + step % 9}ms"
    print(f"{time.isoformat()}Z {message}")
