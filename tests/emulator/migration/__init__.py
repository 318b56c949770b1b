"""The model of Contiguitas-HW, under AddressSanitizer and UndefinedBehaviorSanitizer."""
