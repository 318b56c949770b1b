"""The report in pictures: charts, as files and inside one HTML page."""
