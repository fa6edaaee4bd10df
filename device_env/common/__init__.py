"""What every other folder uses: errors, files, schemas, clocks, geometry and pictures."""
