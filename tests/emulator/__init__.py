"""The emulator on the host, under AddressSanitizer and UndefinedBehaviorSanitizer."""
