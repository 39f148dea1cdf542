"""From scans to specimens: their verdicts, corrections and exports."""
