# Connects to the loopback port $ARGV[0], or exits with 7. Then it prints `+`, and copies framed
# stdin to the socket and the socket to stdout. It exits unless stdin starts with a line within
# $ARGV[1] seconds.
use Socket;
alarm $ARGV[1];
defined <STDIN> or exit 1;
alarm 0;
my $server;
for ([AF_INET, pack_sockaddr_in($ARGV[0], INADDR_LOOPBACK)], [AF_INET6, pack_sockaddr_in6($ARGV[0], "\0" x 15 . "\1")]) {
  my $try;
  $server = $try, last if socket($try, $_->[0], SOCK_STREAM, 0) && connect($try, $_->[1]);
}
$server or exit 7;
setsockopt($server, 6, 1, 1);
binmode($_), select($_), $| = 1 for $server, STDIN, STDOUT;
print '+';
my $writer = fork // exit 1;
unless ($writer) {
  close STDOUT; close STDERR;
  while ((my $size = <STDIN>) > 0) { read(STDIN, my $bytes, $size) or last; print $server $bytes or last }
  shutdown($server, 1);
  exit;
}
my ($length, $bytes);
print $bytes while $length = sysread($server, $bytes, 65536);
kill 'KILL', $writer;
exit(defined $length ? 0 : 1);
